"""The ROS 2 nodes and the node table. No other folder imports ROS."""
