cmake_minimum_required(VERSION 3.28)

project(AttGANRegistration)

set(EXTENSION_CATEGORY "Registration")
set(EXTENSION_CONTRIBUTORS "The AttGANRegistration contributors")
set(EXTENSION_DESCRIPTION "Fold-free deformable registration of volumes with an attentional GAN. Shows the warped volume, the deformation grid, the Jacobian and the warped labels.")
set(EXTENSION_DEPENDS "NA")

# The Extensions Index wants public addresses, so whoever publishes the repository supplies them.
set(EXTENSION_HOMEPAGE "" CACHE STRING "Address of the repository")
set(EXTENSION_ICONURL "" CACHE STRING "Raw address of Resources/AttGANRegistration.png")
set(EXTENSION_SCREENSHOTURLS "" CACHE STRING "Raw address of Resources/Screenshots/brain.png")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(AttGANRegistration)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
