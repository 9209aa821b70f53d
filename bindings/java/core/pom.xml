<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.orcsieve</groupId>
    <artifactId>orcsieve-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>orcsieve-core</artifactId>
  <description>The ORC reader, writer, sampler and partitioner, with their native library</description>

  <properties>
    <!-- The cargo profile. -Dorcsieve.library=FILE takes a built library and runs no cargo, and so
         does -Dorcsieve.libraries=DIR, which has one in a folder for each architecture. -->
    <orcsieve.profile>release</orcsieve.profile>
    <arrow.version>17.0.0</arrow.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-c-data</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
    <!-- Arrow's classes carry its annotations, and javac warns without them. -->
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>3.42.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>native-library</id>
            <phase>generate-resources</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <exportAntProperties>true</exportAntProperties>
              <target xmlns:if="ant:if" xmlns:unless="ant:unless">
                <!-- The names that OrcSieve.java looks for. -->
                <condition property="library.arch" value="amd64" else="${os.arch}">
                  <equals arg1="${os.arch}" arg2="x86_64"/>
                </condition>
                <condition property="library.name" value="liborcsieve_jni.dylib" else="liborcsieve_jni.so">
                  <os family="mac"/>
                </condition>
                <property name="orcsieve.library" if:set="orcsieve.libraries"
                          location="${orcsieve.libraries}/${library.arch}/${library.name}"/>
                <!-- Cargo picks features by the packages that it is asked for. A debug build shares its
                     dependencies with `cargo test`, and any other with `cargo install`. -->
                <condition property="cargo.packages" value="--workspace --examples"
                           else="--package orcsieve-cli --package orcsieve-ffi --package orcsieve-jni">
                  <equals arg1="${orcsieve.profile}" arg2="dev"/>
                </condition>
                <exec executable="cargo" dir="${orcsieve.root}" failonerror="true" unless:set="orcsieve.library">
                  <arg line="build --locked --lib --profile ${orcsieve.profile} ${cargo.packages}"/>
                </exec>
                <!-- Only Cargo knows where it builds: a variable or any of its configuration files may say. -->
                <exec executable="cargo" dir="${orcsieve.root}" failonerror="true" logError="true"
                      outputproperty="cargo.metadata" unless:set="orcsieve.library">
                  <arg line="metadata --no-deps --format-version 1"/>
                </exec>
                <loadresource property="cargo.target" encoding="UTF-8" unless:set="orcsieve.library">
                  <string value="${cargo.metadata}"/>
                  <filterchain>
                    <replaceregex pattern='.*"target_directory":"([^"]*)".*' replace="\1"/>
                  </filterchain>
                </loadresource>
                <condition property="cargo.folder" value="debug" else="${orcsieve.profile}">
                  <equals arg1="${orcsieve.profile}" arg2="dev"/>
                </condition>
                <property name="orcsieve.library" location="${cargo.target}/${cargo.folder}/${library.name}"/>
                <property name="library.folder" location="${project.build.outputDirectory}/io/orcsieve/native"/>
                <!-- An earlier build may have left another architecture's. -->
                <delete dir="${library.folder}"/>
                <copy file="${orcsieve.library}" tofile="${library.folder}/${library.arch}/${library.name}"
                      preservelastmodified="true" unless:set="orcsieve.libraries"/>
                <copy todir="${library.folder}" preservelastmodified="true" if:set="orcsieve.libraries">
                  <fileset dir="${orcsieve.libraries}"
                           includes="amd64/liborcsieve_jni.so aarch64/liborcsieve_jni.so"/>
                </copy>
                <available property="library.found" file="${library.folder}" type="dir"/>
                <fail unless="library.found"
                      message="${orcsieve.libraries} has no amd64/liborcsieve_jni.so or aarch64/liborcsieve_jni.so"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- The library may be another profile's, and older than the jar. -->
          <forceCreation>true</forceCreation>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>io.orcsieve</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-Xcheck:jni -Xmx256m --add-opens=java.base/java.nio=ALL-UNNAMED</argLine>
          <systemPropertyVariables>
            <orcsieve.library>${orcsieve.library}</orcsieve.library>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
