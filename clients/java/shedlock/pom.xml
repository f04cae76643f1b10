<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>com.example.zklock</groupId>
    <artifactId>zklock-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>zklock-shedlock</artifactId>
  <name>zklock for ShedLock</name>

  <dependencies>
    <dependency>
      <groupId>com.example.zklock</groupId>
      <artifactId>zklock-client</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.example.zklock</groupId>
      <artifactId>zklock-names</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>net.javacrumbs.shedlock</groupId>
      <artifactId>shedlock-spring</artifactId>
      <version>7.10.1</version>
      <!-- The application chooses its own Spring. -->
      <exclusions>
        <exclusion>
          <groupId>org.springframework</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
