<?xml version="1.0"?>
<!--
  Fast DDS gives each process 0.5 MB of shared memory to send through, and one event stack fills it.
  What is overwritten is sent again only later, which stalls the topic. This gives it 16 MB.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rock_perception" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>roomy_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
