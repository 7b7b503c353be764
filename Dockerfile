ARG BASE=debian:bookworm-slim

FROM ${BASE} AS runtime
# Perl comes with git, for commands that the wiki never runs.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates git python3 tzdata \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /usr/share/perl /usr/lib/*/perl /usr/lib/*/libperl.so* \
 && git config --system safe.directory /data

FROM runtime AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && python3 -m venv /opt/wiki-kb
WORKDIR /source
COPY requirements.txt ./
RUN /opt/wiki-kb/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml requirements-dev.txt README.md LICENSE ./
COPY wiki_kb wiki_kb
ARG WIKI_EXTRAS=
RUN /opt/wiki-kb/bin/pip install --no-cache-dir -c requirements-dev.txt ".${WIKI_EXTRAS:+[$WIKI_EXTRAS]}" \
 && /opt/wiki-kb/bin/pip uninstall -y pip setuptools

FROM runtime
COPY --from=build /opt/wiki-kb /opt/wiki-kb
COPY scripts/container-entry.sh /usr/local/bin/wiki-kb
# A copy that came through Windows may have gained CRLF and lost its mode.
RUN sed -i 's/\r$//' /usr/local/bin/wiki-kb \
 && chmod 755 /usr/local/bin/wiki-kb \
 && ln -s wiki-kb /usr/local/bin/knowledge \
 && mkdir /data /backups
ENV WIKI_ROOT=/data WIKI_BACKUP_DIR=/backups MCP_HOST=0.0.0.0 MCP_PORT=8764 MCP_PUBLISHED_AT=0.0.0.0:8764 LANG=C.UTF-8
VOLUME /data
EXPOSE 8764
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
  CMD ["python3", "-I", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['MCP_PORT'])); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["wiki-kb"]
CMD ["serve"]
