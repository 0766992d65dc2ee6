# No wheel has tf2_msgs, so setup.py builds its one message from here: same name, same type hash.
# colcon does not look inside another package, and so uses the real tf2_msgs.
cmake_minimum_required(VERSION 3.21)
project(tf2_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/TFMessage.msg DEPENDENCIES geometry_msgs)
include(../wheel_include_paths.cmake)

ament_package()
