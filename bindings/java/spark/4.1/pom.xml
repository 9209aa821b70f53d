<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-spark-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-spark-4.1_2.13</artifactId>

  <properties>
    <!-- The classes are Java 8's, so that on an older JVM the jar can load and switch itself off.
         Spark's own need Java 17's library, which scalac sees only if it is given no release. -->
    <maven.compiler.release/>
    <maven.compiler.testRelease>17</maven.compiler.testRelease>
    <aws.version>2.29.52</aws.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>software.amazon.awssdk</groupId>
      <artifactId>s3-transfer-manager</artifactId>
      <version>${aws.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>io.netty</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <release>8</release>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
