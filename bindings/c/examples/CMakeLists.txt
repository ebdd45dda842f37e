# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(fsspmdm_examples C CXX Fortran)
find_package(fsspmdm 0.1 REQUIRED)
enable_testing()

function(example name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

example(operator_c operator.c fsspmdm::fsspmdm)
example(operator_cpp operator.cpp fsspmdm::static)
example(complex_cpp complex.cpp fsspmdm::fsspmdm)
example(operator_fortran operator.f90 fsspmdm::fortran)
example(bundle_fortran bundle.f90 fsspmdm::fortran)
example(fused_c fused.c fsspmdm::fsspmdm)
example(fused_fortran fused.f90 fsspmdm::fortran)
