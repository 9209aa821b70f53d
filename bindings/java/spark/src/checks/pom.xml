<?xml version="1.0" encoding="UTF-8"?>
<!-- No module: check_jars.py asks it for the class path of one release of Spark, and of Iceberg. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.orcsieve</groupId>
  <artifactId>orcsieve-spark-links</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala}</artifactId>
      <version>${line}.0</version>
      <exclusions>
        <!-- Large, and only for the state of streams. -->
        <exclusion><groupId>org.rocksdb</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>iceberg</id>
      <activation>
        <property>
          <name>iceberg</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.apache.iceberg</groupId>
          <artifactId>iceberg-spark-runtime-${line}_${scala}</artifactId>
          <version>${iceberg}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
