// Starts Swagger UI on this replica's openapi.yaml.
import { quoteLongIntegers } from "./api.js";
import { discardPage } from "./dom.js";
import { base, onUserChanged } from "./key.js";

// Time enough for a person to copy the token into a renewal.
const exampleTtlSeconds = 300;

function adapt(spec) {
  // "Try it out" sends examples as they stand, and callers that share an
  // Idempotency-Key share the lock.
  delete spec.components.parameters.IdempotencyKey.example;
  delete spec.components.parameters.RequestId.example;
  spec.components.schemas.AcquireRequest.example.ttl_seconds = exampleTtlSeconds;
  return { ...spec, servers: [{ url: base.href.replace(/\/$/, "") }] };
}

SwaggerUIBundle({
  dom_id: "#swagger",
  url: new URL("openapi.yaml", base).href,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  plugins: [{
    statePlugins: {
      spec: { wrapActions: { updateJsonSpec: (update) => (spec) => update(adapt(spec)) } },
      // Its own logout leaves the key in the curl commands, and the answers on the screen.
      auth: { wrapActions: { logout: () => discardPage } },
    },
  }],
  // Swagger UI would round a long token as it indents the answer.
  responseInterceptor(response) {
    if (String(response.headers["content-type"]).includes("json")) {
      response.text = response.data = quoteLongIntegers(response.text);
    }
    return response;
  },
});

onUserChanged(discardPage);
