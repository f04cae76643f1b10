<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %p [%t] %c{0}: %m%n%ex{1}</pattern></encoder>
  </appender>
  <!-- It warns whenever a client hangs up and keeps its session, as leases do. -->
  <logger name="org.apache.zookeeper.server.NIOServerCnxn" level="ERROR"/>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
