package io.orcsieve.trino;

import io.orcsieve.OrcSieve;
import io.trino.plugin.base.Versions;
import io.trino.spi.Plugin;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import java.util.List;
import java.util.Map;

/**
 * The connectors {@code orcsieve_hive}, which is Trino's Hive connector with the native reader, and
 * {@code orcsieve}, whose catalogs show folders of ORC files as tables.
 */
public final class OrcSievePlugin implements Plugin {
  private static final String HIVE = "orcsieve_hive";

  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return List.of(new Factory(HIVE), new Factory("orcsieve"));
  }

  private record Factory(String name) implements ConnectorFactory {
    @Override
    public String getName() {
      return name;
    }

    /** On another release a connector's classes may not even link, so the check comes first. */
    @Override
    public Connector create(String catalog, Map<String, String> config, ConnectorContext context) {
      Versions.checkStrictSpiVersionMatch(context, this);
      OrcSieve.load();
      return name.equals(HIVE)
          ? WrappedHive.create(catalog, config, context)
          : SieveConnector.create(catalog, config, context);
    }
  }
}
