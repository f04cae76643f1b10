import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.LocksApi;
import org.openapitools.client.model.AcquireRequest;

/** Does what "Driver acquire NAME" does, with the generator's default SDK. */
public class DefaultDriver {
  public static void main(String[] args) throws ApiException {
    ApiClient client = new ApiClient().setBasePath(System.getenv("ZKLOCK_URL")).setReadTimeout(60_000);
    client.setBearerToken(System.getenv("ZKLOCK_API_KEY"));
    LocksApi locks = new LocksApi(client);
    try {
      locks.getLock(args[1], null, null, null);
      System.out.println("acquired " + locks.acquireLock(args[1], null, null, new AcquireRequest().ttlSeconds(600.0)).getToken());
    } catch (ApiException refusal) {
      System.out.println("refused " + refusal.getCode());
    } catch (IllegalArgumentException unreadable) {
      System.out.println(unreadable.getMessage());
    }
  }
}
