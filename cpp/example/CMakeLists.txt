cmake_minimum_required(VERSION 3.20)
project(denoise LANGUAGES CXX)

find_package(sceneparse 0.1 REQUIRED)
add_executable(denoise denoise.cpp)
target_link_libraries(denoise PRIVATE sceneparse::sceneparse)
