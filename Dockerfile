# An image for the back end `kubernetes`. docs/clusters.md says how far it has been tried.
FROM condaforge/miniforge3 AS build
WORKDIR /opt/fitmill
COPY . .
RUN ./dev build

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists
# The programs find their libraries where they were built.
COPY --from=build /opt/fitmill/.env /opt/fitmill/.env
COPY --from=build /opt/fitmill/build/bin /opt/fitmill/build/bin
ENV PATH=/opt/fitmill/build/bin:/opt/fitmill/.env/bin:$PATH
CMD ["fitmill", "--help"]
