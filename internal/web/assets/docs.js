// Starts Swagger UI on this replica's openapi.yaml.
import { base, quoteLongIntegers } from "./api.js";

function adapt(spec) {
  // "Try it out" sends examples as they stand, and callers that share an
  // Idempotency-Key share the lock.
  delete spec.components.parameters.IdempotencyKey.example;
  delete spec.components.parameters.RequestId.example;
  return { ...spec, servers: [{ url: base.href.replace(/\/$/, "") }] };
}

SwaggerUIBundle({
  dom_id: "#swagger",
  url: new URL("openapi.yaml", base).href,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  plugins: [{ statePlugins: { spec: { wrapActions: { updateJsonSpec: (update) => (spec) => update(adapt(spec)) } } } }],
  // Swagger UI would round a long token as it indents the answer.
  responseInterceptor(response) {
    if (String(response.headers["content-type"]).includes("json")) {
      response.text = response.data = quoteLongIntegers(response.text);
    }
    return response;
  },
});
