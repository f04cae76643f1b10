package com.example.zklock.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Picks the proxy for each replica from HTTP_PROXY, HTTPS_PROXY and NO_PROXY, by the rules of Go. Where no variable
 * names a proxy, the JVM's own settings apply.
 */
public final class Proxies extends ProxySelector {
  private static final Pattern IP_ADDRESS = Pattern.compile("(\\d{1,3}\\.){3}\\d{1,3}|\\[?[0-9a-f.]*:[0-9a-f:.]*]?");
  private static final Pattern HOST_AND_PORT = Pattern.compile("(\\[.*]|[^:]*):(\\d+)");
  private static final Pattern NETWORK = Pattern.compile("(.*)/(\\d{1,3})");

  private final Map<String, URI> proxyByOrigin = new HashMap<>();
  private final Set<String> exemptOrigins = new HashSet<>();

  public Proxies(List<String> urls, Map<String, String> environment) {
    for (String url : urls) {
      URI replica = URI.create(url);
      String variable = replica.getScheme() + "_proxy";
      String proxy = read(environment, variable);
      if (proxy.isEmpty()) {
        continue;
      }
      if (isExempt(replica, read(environment, "no_proxy"))) {
        exemptOrigins.add(origin(replica));
      } else {
        proxyByOrigin.put(origin(replica), parse(variable, proxy));
      }
    }
  }

  @Override
  public List<Proxy> select(URI target) {
    URI proxy = proxyByOrigin.get(origin(target));
    if (proxy != null) {
      return List.of(new Proxy(Proxy.Type.HTTP, InetSocketAddress.createUnresolved(proxy.getHost(), port(proxy))));
    }
    ProxySelector ofJvm = ProxySelector.getDefault();
    return ofJvm == null || exemptOrigins.contains(origin(target)) ? List.of(Proxy.NO_PROXY) : ofJvm.select(target);
  }

  @Override
  public void connectFailed(URI target, SocketAddress proxy, IOException failure) {
    // There is no other proxy to turn to.
  }

  Optional<String> authorization(URI target) {
    return Optional.ofNullable(proxyByOrigin.get(origin(target)))
        .map(URI::getUserInfo)
        .map(user -> user.contains(":") ? user : user + ":")
        .map(user -> "Basic " + Base64.getEncoder().encodeToString(user.getBytes(UTF_8)));
  }

  private static String read(Map<String, String> environment, String variable) {
    String value = environment.getOrDefault(variable.toUpperCase(Locale.ROOT), "").strip();
    return value.isEmpty() ? environment.getOrDefault(variable, "").strip() : value;
  }

  /** No error quotes the value, which may hold a password. */
  private static URI parse(String variable, String proxy) {
    String advice = variable.toUpperCase(Locale.ROOT) + " is not an HTTP proxy's URL; write it like http://proxy:3128";
    try {
      URI uri = new URI(proxy.contains("://") ? proxy : "http://" + proxy);
      if (uri.getHost() == null || !"http".equalsIgnoreCase(uri.getScheme())) {
        throw new IllegalArgumentException(advice);
      }
      return uri;
    } catch (URISyntaxException quotesTheValue) {
      throw new IllegalArgumentException(advice);
    }
  }

  private static boolean isExempt(URI replica, String noProxy) {
    String host = replica.getHost().toLowerCase(Locale.ROOT);
    if (host.equals("localhost") || address(host).filter(InetAddress::isLoopbackAddress).isPresent()) {
      return true;
    }
    return Arrays.stream(noProxy.toLowerCase(Locale.ROOT).split(","))
        .map(String::strip)
        .anyMatch(entry -> matches(entry, host, port(replica)));
  }

  private static boolean matches(String entry, String host, int port) {
    Matcher network = NETWORK.matcher(entry);
    if (network.matches()) {
      return isInNetwork(host, network.group(1), Integer.parseInt(network.group(2)));
    }
    Matcher withPort = HOST_AND_PORT.matcher(entry);
    if (withPort.matches()) {
      return withPort.group(2).equals(Integer.toString(port)) && matches(withPort.group(1), host, port);
    }
    if (entry.equals("*")) {
      return true;
    }
    if (address(host).isPresent()) {
      return address(host).equals(address(entry));
    }
    String domain = entry.startsWith("*.") ? entry.substring(1) : entry;
    return domain.startsWith(".") ? host.endsWith(domain) : host.equals(domain) || host.endsWith("." + domain);
  }

  private static boolean isInNetwork(String host, String network, int prefixBits) {
    byte[] ofHost = address(host).map(InetAddress::getAddress).orElse(new byte[0]);
    byte[] ofNetwork = address(network).map(InetAddress::getAddress).orElse(new byte[0]);
    int differingBits = new BigInteger(1, ofHost).xor(new BigInteger(1, ofNetwork)).bitLength();
    return ofHost.length > 0 && ofHost.length == ofNetwork.length && differingBits <= 8 * ofHost.length - prefixBits;
  }

  /** Reads a literal address. It never looks a name up. */
  private static Optional<InetAddress> address(String text) {
    try {
      return IP_ADDRESS.matcher(text).matches() ? Optional.of(InetAddress.getAllByName(text)[0]) : Optional.empty();
    } catch (UnknownHostException malformed) {
      return Optional.empty();
    }
  }

  private static String origin(URI uri) {
    return uri.getScheme() + "://" + uri.getRawAuthority();
  }

  private static int port(URI uri) {
    int usual = "https".equals(uri.getScheme()) ? 443 : 80;
    return uri.getPort() < 0 ? usual : uri.getPort();
  }
}
