# Only listed files ship, and a file keeps its folder only if its path is relative.
file(GLOB_RECURSE shipped RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  "AttGANRegistrationLib/*"
  "attgan/*"
  "Resources/*"
  )
list(FILTER shipped EXCLUDE REGEX "/(__pycache__/|\\.)")

set(scripts ${shipped})
list(FILTER scripts INCLUDE REGEX "\\.py$")
set(resources ${shipped})
list(FILTER resources EXCLUDE REGEX "\\.py$")

slicerMacroBuildScriptedModule(
  NAME AttGANRegistration
  SCRIPTS AttGANRegistration.py ${scripts}
  RESOURCES ${resources}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT AttGANRegistration.py)
endif()
