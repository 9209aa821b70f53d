package io.orcsieve.trino;

import com.google.inject.Injector;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorPageSourceProvider;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorSplitManager;
import io.trino.plugin.hive.HiveConnector;
import io.trino.plugin.hive.HiveConnectorFactory;
import io.trino.plugin.hive.HiveTransactionManager;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorAccessControl;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorNodePartitioningProvider;
import io.trino.spi.connector.ConnectorPageSinkProvider;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.TableProcedureMetadata;
import io.trino.spi.procedure.Procedure;
import io.trino.spi.session.PropertyMetadata;
import io.trino.spi.transaction.IsolationLevel;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Trino's Hive connector, with the native reader for its ORC splits. Trino still runs the whole
 * filter, so the native one only has to keep every row that passes, and any split can be left to
 * Trino's reader.
 */
record WrappedHive(HiveConnector hive, Settings settings, Threads threads) implements Connector {
  private static final String ENABLED = "orcsieve_enabled";
  private static final ClassLoader LOADER = WrappedHive.class.getClassLoader();

  static Connector create(String catalog, Map<String, String> config, ConnectorContext context) {
    Settings settings = Settings.ofHive(config);
    Connector hive = new HiveConnectorFactory().create(catalog, settings.others(), context);
    return new WrappedHive((HiveConnector) hive, settings, new Threads());
  }

  static boolean isEnabled(ConnectorSession session) {
    return session.getProperty(ENABLED, Boolean.class);
  }

  @Override
  public List<PropertyMetadata<?>> getSessionProperties() {
    PropertyMetadata<?> enabled =
        PropertyMetadata.booleanProperty(ENABLED, "Read ORC files with orcsieve", true, false);
    return Stream.concat(hive.getSessionProperties().stream(), Stream.of(enabled)).toList();
  }

  @Override
  public ConnectorMetadata getMetadata(
      ConnectorSession session, ConnectorTransactionHandle transaction) {
    return new WrappedMetadata(hive.getMetadata(session, transaction), LOADER);
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    Injector injector = hive.getInjector();
    return new ClassLoaderSafeConnectorSplitManager(
        new WrappedSplits(
            hive.getSplitManager(),
            injector.getInstance(HiveTransactionManager.class),
            injector.getInstance(TrinoFileSystemFactory.class),
            settings,
            threads),
        LOADER);
  }

  @Override
  public ConnectorPageSourceProvider getPageSourceProvider() {
    return new ClassLoaderSafeConnectorPageSourceProvider(
        WrappedPages.of(hive.getPageSourceProvider(), hive.getInjector(), threads), LOADER);
  }

  @Override
  public void shutdown() {
    threads.close();
    hive.shutdown();
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(
      IsolationLevel isolation, boolean readOnly, boolean autoCommit) {
    return hive.beginTransaction(isolation, readOnly, autoCommit);
  }

  @Override
  public void commit(ConnectorTransactionHandle transaction) {
    hive.commit(transaction);
  }

  @Override
  public void rollback(ConnectorTransactionHandle transaction) {
    hive.rollback(transaction);
  }

  @Override
  public ConnectorAccessControl getAccessControl() {
    return hive.getAccessControl();
  }

  @Override
  public ConnectorPageSinkProvider getPageSinkProvider() {
    return hive.getPageSinkProvider();
  }

  @Override
  public ConnectorNodePartitioningProvider getNodePartitioningProvider() {
    return hive.getNodePartitioningProvider();
  }

  @Override
  public Set<Procedure> getProcedures() {
    return hive.getProcedures();
  }

  @Override
  public Set<TableProcedureMetadata> getTableProcedures() {
    return hive.getTableProcedures();
  }

  @Override
  public List<PropertyMetadata<?>> getSchemaProperties() {
    return hive.getSchemaProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getAnalyzeProperties() {
    return hive.getAnalyzeProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getTableProperties() {
    return hive.getTableProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getViewProperties() {
    return hive.getViewProperties();
  }

  @Override
  public List<PropertyMetadata<?>> getColumnProperties() {
    return hive.getColumnProperties();
  }

  @Override
  public boolean isSingleStatementWritesOnly() {
    return hive.isSingleStatementWritesOnly();
  }
}
