# Debian's ZooKeeper behind the variables and paths of the official image.
# scripts/local-images.sh builds it.
FROM zklock-local/debian
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
      default-jre-headless libzookeeper-java liblogback-java netcat-openbsd >/dev/null \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && useradd --uid 1000 --user-group zookeeper \
 && install -d -o zookeeper -g zookeeper /conf /data /datalog /logs
COPY entrypoint.sh zkServer.sh /usr/local/bin/
VOLUME ["/data", "/datalog", "/logs"]
ENTRYPOINT ["entrypoint.sh"]
CMD ["zkServer.sh", "start-foreground"]
