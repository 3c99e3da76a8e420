<?xml version="1.0" encoding="UTF-8"?>
<!-- For the nodes that no other process may hold up, and that may hold up none. Shared memory has locks,
     and whoever sends to a frozen process can wait for a second at a time. UDP never waits. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uav_planner_udp" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
