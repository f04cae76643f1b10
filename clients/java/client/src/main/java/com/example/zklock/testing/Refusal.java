package com.example.zklock.testing;

import com.google.gson.JsonObject;

/** An error of the fake service. The controls of {@link FakeService} throw it for a bad name. */
final class Refusal extends IllegalArgumentException {
  final int status;
  final transient JsonObject json = new JsonObject();

  Refusal(int status, String code, String detail) {
    super(detail);
    this.status = status;
    json.addProperty("status", status);
    json.addProperty("code", code);
    json.addProperty("detail", detail);
  }

  static void require(boolean valid, String detail) {
    if (!valid) {
      throw new Refusal(400, "invalid_request", detail);
    }
  }

  static Refusal notHolder(boolean revoked) {
    Refusal refusal = new Refusal(410, "not_holder", revoked ? "the token was revoked" : "the token does not hold the lock");
    refusal.json.addProperty("revoked", revoked);
    return refusal;
  }
}
