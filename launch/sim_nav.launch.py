"""The simulator, the pose feed, the planner and rviz. mapnav_ros/nodes/table.py says how each is started."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from mapnav_ros.nodes.table import SIM_NAV_ARGUMENTS, sim_nav


def end_launch(event: ProcessExited, context: LaunchContext) -> list[Action]:
    if event.returncode and not context.is_shutdown:
        # An exception is the one way to make `ros2 launch` exit with a failure.
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return [] if context.is_shutdown else [Shutdown(reason=f"{event.process_name} ended")]


def start_nodes(context: LaunchContext) -> list[Action]:
    given = {name: context.launch_configurations[name] for name in SIM_NAV_ARGUMENTS}
    return [
        Node(
            package=process.package,
            executable=process.executable,
            arguments=process.arguments,
            env=process.environment,
            output="screen" if process.required else "log",
            on_exit=end_launch if process.required else None,
        )
        for process in sim_nav(given)
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.description)
        for name, argument in SIM_NAV_ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
