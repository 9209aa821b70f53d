<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-spark-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-spark-3.5_2.12</artifactId>

  <properties>
    <spark.line>3.5</spark.line>
    <spark.version>3.5.10</spark.version>
    <spark.shim>3.5</spark.shim>
    <scala.binary.version>2.12</scala.binary.version>
    <scala.version>2.12.18</scala.version>
    <hadoop.version>3.3.4</hadoop.version>
    <iceberg.runtime>3.5_2.12</iceberg.runtime>
    <aws1.version>1.12.262</aws1.version>
    <maven.compiler.release>8</maven.compiler.release>
  </properties>

  <!-- Its S3A calls the first AWS SDK. -->
  <dependencies>
    <dependency>
      <groupId>com.amazonaws</groupId>
      <artifactId>aws-java-sdk-s3</artifactId>
      <version>${aws1.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>com.fasterxml.jackson.core</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>com.amazonaws</groupId>
      <artifactId>aws-java-sdk-dynamodb</artifactId>
      <version>${aws1.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>com.fasterxml.jackson.core</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
