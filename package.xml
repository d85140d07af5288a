<?xml version="1.0"?>
<package format="3">
  <name>rock_perception</name>
  <version>0.1.0</version>
  <description>Rock masks and roof depth from a roof bolter's event cameras.</description>
  <maintainer email="maintainers@rock-perception.example">The rock_perception maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The rest of setup.py's list comes from pip: Ubuntu's versions are absent or too old. -->
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
