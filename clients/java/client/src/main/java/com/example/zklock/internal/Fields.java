package com.example.zklock.internal;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Reads a JSON object. A field that is absent or null has its type's empty value, and one of a wrong type throws. */
public final class Fields {
  private final JsonObject object;

  public Fields(JsonObject object) {
    this.object = object;
  }

  public static Fields parse(String json) {
    return new Fields(JsonParser.parseString(json).getAsJsonObject());
  }

  public boolean has(String name) {
    return find(name).isPresent();
  }

  public String text(String name) {
    return find(name).map(JsonElement::getAsString).orElse("");
  }

  public long whole(String name) {
    return find(name).map(JsonElement::getAsLong).orElse(0L);
  }

  public int count(String name) {
    return Math.toIntExact(whole(name));
  }

  public boolean flag(String name) {
    return find(name).map(JsonElement::getAsBoolean).orElse(false);
  }

  public Duration seconds(String name) {
    return Duration.ofNanos(Clock.nanos(find(name).map(JsonElement::getAsDouble).orElse(0.0)));
  }

  public double fraction(String name) {
    return find(name).map(JsonElement::getAsDouble).orElse(0.0);
  }

  public Optional<Instant> time(String name) {
    return find(name).map(value -> Instant.parse(value.getAsString()));
  }

  public Optional<Fields> object(String name) {
    return find(name).map(value -> new Fields(value.getAsJsonObject()));
  }

  public <T> List<T> objects(String name, Function<Fields, T> read) {
    return elements(name, value -> read.apply(new Fields(value.getAsJsonObject())));
  }

  public List<String> texts(String name) {
    return elements(name, JsonElement::getAsString);
  }

  public Map<String, String> textsByKey(String name) {
    Map<String, String> texts = new LinkedHashMap<>();
    object(name).ifPresent(inner -> inner.object.keySet().forEach(key -> texts.put(key, inner.text(key))));
    return Collections.unmodifiableMap(texts);
  }

  private <T> List<T> elements(String name, Function<JsonElement, T> read) {
    List<T> elements = new ArrayList<>();
    find(name).ifPresent(array -> array.getAsJsonArray().forEach(value -> elements.add(read.apply(value))));
    return Collections.unmodifiableList(elements);
  }

  private Optional<JsonElement> find(String name) {
    return Optional.ofNullable(object.get(name)).filter(value -> !value.isJsonNull());
  }
}
