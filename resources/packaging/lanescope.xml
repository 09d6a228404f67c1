<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-lanescope-workspace">
    <comment>Lanescope workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="lanescope"/>
    <glob pattern="*.lanescope"/>
  </mime-type>
</mime-info>
