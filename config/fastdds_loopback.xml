<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on 127.0.0.1 alone. The nodes load this themselves: see docs/network.md. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <!-- For a camera's frames. The kernel grants no more than net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
      <maxInitialPeersRange>48</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>memory</transport_id>
      <type>SHM</type>
      <!-- Room for a simulated camera's 640 x 480 colour frames. -->
      <segment_size>2097152</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="sim2real" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>loopback</transport_id>
        <transport_id>memory</transport_id>
      </userTransports>
      <builtin>
        <!-- Naming a unicast locator turns multicast off. -->
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
        <!-- A new terminal's multicast is not heard, so its e-stop waits for the next of these. -->
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
