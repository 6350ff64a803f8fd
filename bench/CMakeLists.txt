# Programs that scripts/bench runs, each as bench_NAME.
add_custom_target(benchmarks DEPENDS pmutop workloads)
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE test_support)
  add_dependencies(benchmarks bench_${name})
endforeach()
