<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-trino</artifactId>
  <description>A Trino plugin that reads the ORC files of Hive catalogs and of folders</description>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <trino.version>483</trino.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.trino</groupId>
        <artifactId>trino-root</artifactId>
        <version>${trino.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.orcsieve</groupId>
      <artifactId>orcsieve-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-hive</artifactId>
    </dependency>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-spi</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-annotations</artifactId>
      <scope>provided</scope>
    </dependency>
    <!-- The code that Trino generates to read a handle from JSON looks for these inside the plugin. -->
    <dependency>
      <groupId>com.fasterxml.jackson.module</groupId>
      <artifactId>jackson-module-blackbird</artifactId>
      <scope>runtime</scope>
    </dependency>
    <!-- Trino's libraries carry its annotations, and javac warns without them. -->
    <dependency>
      <groupId>com.github.spotbugs</groupId>
      <artifactId>spotbugs-annotations</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-main</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.trino</groupId>
      <artifactId>trino-testing</artifactId>
      <scope>test</scope>
      <!-- Large downloads, which no test uses. -->
      <exclusions>
        <exclusion>
          <groupId>io.trino</groupId>
          <artifactId>trino-exchange-filesystem</artifactId>
        </exclusion>
        <exclusion>
          <groupId>io.trino</groupId>
          <artifactId>trino-testing-containers</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.testcontainers</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <version>3.7.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <descriptors>
                <descriptor>plugin.xml</descriptor>
              </descriptors>
              <appendAssemblyId>false</appendAssemblyId>
              <attach>false</attach>
              <recompressZippedFiles>false</recompressZippedFiles>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>${engine.jvm} --add-modules=jdk.incubator.vector --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow</argLine>
          <systemPropertyVariables>
            <orcsieve.plugin>${project.build.directory}/${project.build.finalName}.zip</orcsieve.plugin>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <!-- The tests unpack the finished archive in Trino's plugin folder. -->
          <execution>
            <id>default-test</id>
            <phase>integration-test</phase>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>benchmark</id>
      <activation>
        <property>
          <name>orcsieve.flows</name>
        </property>
      </activation>
      <properties>
        <engine.jvm>-Xms4g -Xmx4g</engine.jvm>
        <enableAssertions>false</enableAssertions>
      </properties>
    </profile>
  </profiles>
</project>
