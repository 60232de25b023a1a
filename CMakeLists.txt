cmake_minimum_required(VERSION 3.28)

project(AttGANRegistration)

# To publish, put the repository's web address in place of the placeholder, here and in AttGANRegistration.json.
set(EXTENSION_HOMEPAGE "FILL-IN-REPOSITORY-ADDRESS")
set(EXTENSION_ICONURL "FILL-IN-REPOSITORY-ADDRESS/raw/main/Resources/AttGANRegistration.png")
set(EXTENSION_SCREENSHOTURLS "FILL-IN-REPOSITORY-ADDRESS/raw/main/Resources/Screenshots/brain.png")

set(EXTENSION_CATEGORY "Registration")
set(EXTENSION_CONTRIBUTORS "The AttGANRegistration contributors")
set(EXTENSION_DESCRIPTION "Fold-free deformable registration of volumes with an attentional GAN. Judges its own result or any other transform with a verdict, views and figures, and repairs folds.")
# Without these two, the package would carry Slicer's own.
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")
# That extension is small and downloads nothing until asked. Having it from the start saves a restart at the first Apply.
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(AttGANRegistration)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
