# The message wheels name Python headers under /opt/python, on the machine that built them, and
# CMake refuses an include path that does not exist. A ROS install has no such path.
get_directory_property(imported_targets IMPORTED_TARGETS)
foreach(target IN LISTS imported_targets)
  get_target_property(include_paths ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(target MATCHES "__rosidl_generator_py$" AND include_paths)
    list(FILTER include_paths EXCLUDE REGEX "^/opt/python/")
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${include_paths})
  endif()
endforeach()
