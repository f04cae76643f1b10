package ensemble

import (
	"io"
	"os"
	"slices"
	"strings"
)

// The logging library depends on where ZooKeeper came from: slf4j-simple with
// Debian's package, Logback in releases from 3.8, log4j before. All three are
// set to write warnings to the console, which goes to the server's log file.

// noisyLogger warns, with a stack trace, whenever a client disconnects without
// closing its session, which is what lease sessions always do.
const noisyLogger = "org.apache.zookeeper.server.NIOServerCnxn"

var loggingFlags = []string{
	"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	"-Dorg.slf4j.simpleLogger.log." + noisyLogger + "=error",
	"-Dorg.slf4j.simpleLogger.showDateTime=true",
	"-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS",
	"-Dlogback.configurationFile=logback.xml",
	"-Dlog4j.configuration=file:log4j.properties",
}

const logbackConfig = `<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d [%t] %p %c - %m%n</pattern></encoder>
  </appender>
  <logger name="` + noisyLogger + `" level="ERROR"/>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
`

const log4jConfig = `log4j.rootLogger=WARN, console
log4j.logger.` + noisyLogger + `=ERROR
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d [%t] %p %c - %m%n
`

const (
	tailBytes = 32 << 10
	tailLines = 15
)

// LogTail returns the last lines of the server's log. Stack frames are left
// out, since they would crowd out the messages.
func (s *Server) LogTail() string {
	text, err := s.logEnd()
	if err != nil {
		return err.Error()
	}
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(text), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "\tat ")
	})
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

func (s *Server) logEnd() (string, error) {
	f, err := os.Open(s.LogPath())
	if err != nil {
		return "", err
	}
	defer f.Close()
	// Seeking fails on a shorter file, which is then read from its start.
	_, _ = f.Seek(-tailBytes, io.SeekEnd)
	text, err := io.ReadAll(io.LimitReader(f, tailBytes))
	return string(text), err
}
