<?xml version="1.0" encoding="UTF-8"?>
<!-- The plugin's folder, to be unpacked beside Trino's own. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>plugin</id>
  <formats>
    <format>zip</format>
  </formats>
  <baseDirectory>orcsieve</baseDirectory>
  <dependencySets>
    <dependencySet>
      <!-- Trino gives every plugin its own copy of these. -->
      <excludes>
        <exclude>io.trino:trino-spi</exclude>
        <exclude>io.airlift:slice</exclude>
      </excludes>
      <!-- Libraries of different groups share names. -->
      <outputFileNameMapping>${artifact.groupId}_${artifact.artifactId}-${artifact.version}${dashClassifier?}.${artifact.extension}</outputFileNameMapping>
    </dependencySet>
  </dependencySets>
</assembly>
