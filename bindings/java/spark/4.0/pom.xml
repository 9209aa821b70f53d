<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-spark-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-spark-4.0_2.13</artifactId>

  <properties>
    <spark.line>4.0</spark.line>
    <spark.version>4.0.5</spark.version>
    <spark.shim>4.0</spark.shim>
    <scala.version>2.13.16</scala.version>
    <hadoop.version>3.4.1</hadoop.version>
    <aws.version>2.29.52</aws.version>
    <iceberg.runtime>4.0_2.13</iceberg.runtime>
    <surefire.includes>${short.tests}</surefire.includes>
  </properties>
</project>
