# Installs the library, then builds the examples against that copy alone and runs them.
# Takes SOURCE, BINARY, COMPILER, and SECOND_BACKEND for the example that runs on two.

set(work ${BINARY}/install_test)
file(REMOVE_RECURSE ${work})
file(COPY ${SOURCE}/examples DESTINATION ${work})

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGV} ended with ${status}:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect example wanted)
  run(${work}/build/${example} ${ARGN})
  if(NOT output STREQUAL "${wanted}\n")
    message(FATAL_ERROR "${example} printed\n${output}instead of\n${wanted}")
  endif()
endfunction()

run(${CMAKE_COMMAND} --install ${BINARY} --prefix ${work}/prefix --component Unspecified)
run(${CMAKE_COMMAND} -S ${work}/examples -B ${work}/build -DCMAKE_PREFIX_PATH=${work}/prefix
    -DCMAKE_CXX_COMPILER=${COMPILER})
run(${CMAKE_COMMAND} --build ${work}/build)

expect(quickstart "267.002 0.333333")
expect(regression "y = 0.500 +2.000 a -3.000 b")
# From the same filter in NumPy, with a central difference for the slope.
expect(kalman_filter "velocity 0.504, log likelihood -123.205, its slope in the noise 36.474")
expect(two_backends "cpu: 2.4076 -0.9100\n${SECOND_BACKEND}: 2.4076 -0.9100" ${SECOND_BACKEND})
file(REMOVE_RECURSE ${work})
