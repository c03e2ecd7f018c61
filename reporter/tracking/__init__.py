"""Everything that talks to MLflow. This file imports nothing, since importing MLflow takes seconds."""
