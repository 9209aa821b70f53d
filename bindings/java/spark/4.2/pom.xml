<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-spark-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-spark-4.2_2.13</artifactId>

  <properties>
    <spark.line>4.2</spark.line>
    <spark.version>4.2.1</spark.version>
    <spark.shim>4.0</spark.shim>
    <surefire.includes>${short.tests}</surefire.includes>
    <surefire.excludes>**/iceberg/*</surefire.excludes>
    <maven.test.dependency.excludes>org.apache.iceberg:*</maven.test.dependency.excludes>
  </properties>
</project>
