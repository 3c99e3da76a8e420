"""The stack and the built-in simulator, in a DDS domain of their own on this computer, until Ctrl-C."""

from launch import LaunchDescription

from uav_planner.nodes.launching import describe_graph


def generate_launch_description() -> LaunchDescription:
    return describe_graph(
        "sim",
        {
            "world": ("clutter:1", "a world file, or KIND:SEED"),
            "bounds": ("", "the geofence: X0,Y0,Z0,X1,Y1,Z1"),
            "start": ("", "X,Y,Z to begin hovering at"),
            "yaw": ("", "the heading at the start, degrees from +x"),
            "takeoff": ("false", "begin disarmed on the ground below the start: true or false"),
            "goal": ("", "X,Y,Z points to fly to, separated by ';'"),
            "sketch": ("", "stroke files to fly, separated by ';'. With neither, it waits for your commands"),
            "fault": ("", "NAME@S or NAME@S:DURATION, separated by ';'"),
            "out": ("out/sim", "the folder for the report of a flight with goals or sketches"),
            "seed": ("", "seeds the noise and the planner"),
        },
    )
