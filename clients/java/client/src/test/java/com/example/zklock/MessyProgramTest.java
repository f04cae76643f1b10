package com.example.zklock;

import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.ends;
import static com.example.zklock.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.example.zklock.testing.FakeServer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs each {@link MessyProgram} in a JVM of its own, which has 256 file descriptors. */
class MessyProgramTest {
  private final FakeServer server = new FakeServer();
  private final LockClient observer = server.service.client();
  private final List<Process> started = new ArrayList<>();
  private final Path folder;

  MessyProgramTest(@TempDir Path folder) throws IOException {
    this.folder = folder;
  }

  @AfterEach
  void stop() throws Exception {
    for (Process process : started) {
      process.destroyForcibly().waitFor();
    }
    server.close();
  }

  @Test
  void anExhaustedCommonPoolStopsNothing() throws Exception {
    Process program = start("common-pool");
    expect(program, "renewed");
    assertEquals(0, program.waitFor());
    assertFalse(observer.inspect("a").held());
  }

  @Test
  void afterALongPauseTheCheckFailsAndTheWorkIsInterrupted() throws Exception {
    Process program = start("pause");
    expect(program, "holding");
    server.silent.set(true); // Only its clock can tell the program.
    signal(program, "STOP");
    observer.acquire("a", WAITING);
    goOn(program);
    signal(program, "CONT");
    expect(program, "held: false");
    server.silent.set(false);
    expect(program, "stopped");
  }

  @Test
  void theJvmExitsWithALeaseHeldAndAHookCanReleaseIt() throws Exception {
    server.service.occupy("occupied", "other");
    Process program = start("shutdown-hook");
    expect(program, "locked in the hook: true");
    assertEquals(0, program.waitFor());
    assertEquals(List.of(End.RELEASED), ends(observer, "a"));
    assertEquals(0, observer.inspect("occupied").waiterCount());
  }

  @Test
  void aStoppedApplicationLeavesNoThreadConnectionOrClassLoader() throws Exception {
    Process program = start("undeploy");
    expect(program, "threads: []");
    expect(program, "unloaded");
    eventually(() -> server.openConnections() == 0);
    assertFalse(observer.inspect("b").held());
  }

  @Test
  void moreWaitersThanDescriptorsCostNobodyAnything() throws Exception {
    Process program = start("many-waiters");
    expect(program, "files that the program could open: 64");
    expect(program, "all had their turns");
    assertEquals(List.of(), observer.list(""));
  }

  @Test
  void aProgramThatUsesUpItsDescriptorsKeepsItsLease() throws Exception {
    Process program = start("no-descriptors");
    expect(program, "holding");
    long token = observer.inspect("a").holders().get(0).token();
    eventually(() -> observer.inspect("a").waiterCount() == 1);
    eventually(() -> server.received.stream().anyMatch(request -> request.target().equals("/healthz")));
    goOn(program);
    expect(program, "renewed and released with no descriptor left: true");
    assertThrows(NotHolderException.class, () -> observer.renew("a", token));
  }

  private Process start(String name) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    ProcessBuilder builder = new ProcessBuilder(
        "sh", "-c", "ulimit -n 256 && exec \"$@\"", "sh", java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m",
        // With one thread, a CompletableFuture would not use the common pool.
        "-Djava.util.concurrent.ForkJoinPool.common.parallelism=2", "-cp", classPath(), MessyProgram.class.getName(), name);
    builder.environment().keySet().removeIf(variable -> variable.startsWith("ZKLOCK_"));
    builder.environment().put("ZKLOCK_URL", server.url());
    Process process = builder.redirectError(folder.resolve("errors").toFile()).start();
    started.add(process);
    return process;
  }

  /** Packs folders into jars, as users have them. Loading a class from a folder takes a file descriptor. */
  private String classPath() {
    List<String> jars = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      String jar = entry;
      if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) {
        jar = folder.resolve(jars.size() + ".jar").toString();
        assertEquals(0, ToolProvider.findFirst("jar").orElseThrow().run(System.out, System.err, "c0f", jar, "-C", entry, "."));
      }
      jars.add(jar);
    }
    return String.join(File.pathSeparator, jars);
  }

  private void expect(Process program, String line) throws IOException {
    assertEquals(line, program.inputReader().readLine(), Files.readString(folder.resolve("errors")));
  }

  private static void goOn(Process program) throws IOException {
    program.getOutputStream().write('\n');
    program.getOutputStream().flush();
  }

  private static void signal(Process program, String signal) throws Exception {
    assertEquals(0, new ProcessBuilder("sh", "-c", "kill -" + signal + " " + program.pid()).start().waitFor());
  }
}
