import com.example.zklock.*;
import com.example.zklock.testing.FakeService;
import java.time.Duration;

/** Runs the fragments of the client's README, and has what they take for granted. */
public class Readme {
  static final LockClient locks = LockClient.create();
  static final String key = "an-api-key";

  public static void main(String[] args) throws Exception {
    // The test puts the fragments here.
  }

  static void save(long token) {
    System.out.println("saving with token " + token);
  }

  static void train(int slot) {
    System.out.println("training on GPU " + slot);
  }

  static void assertThrows(Class<? extends RuntimeException> expected, Runnable call) {
    try {
      call.run();
    } catch (RuntimeException e) {
      System.out.println("threw " + expected.cast(e).getClass().getSimpleName());
    }
  }
}
