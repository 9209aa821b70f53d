package io.orcsieve.trino;

import com.google.inject.Injector;
import io.airlift.bootstrap.Bootstrap;
import io.airlift.bootstrap.LifeCycleManager;
import io.airlift.json.JsonModule;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.filesystem.manager.FileSystemModule;
import io.trino.plugin.base.ConnectorContextModule;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorMetadata;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorPageSourceProvider;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorSplitManager;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorSplitSource;
import io.trino.plugin.base.jmx.ConnectorObjectNameGeneratorModule;
import io.trino.plugin.base.jmx.MBeanServerModule;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.security.ConnectorIdentity;
import io.trino.spi.transaction.IsolationLevel;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.weakref.jmx.guice.MBeanModule;

/** A folder catalog. It only reads. */
record SieveConnector(
    Settings settings,
    Types types,
    Threads threads,
    Function<ConnectorSession, Store> stores,
    Runnable stopFileSystems)
    implements Connector, ConnectorSplitManager, ConnectorPageSourceProvider {
  static Connector create(String catalog, Map<String, String> config, ConnectorContext context) {
    Settings settings = Settings.ofFolders(config);
    Types types = new Types(context.getTypeManager().getTypeOperators());
    Threads threads = new Threads();
    if (settings.isOnDisk()) {
      return new SieveConnector(settings, types, threads, _ -> new Store.Disk(), () -> {});
    }
    Injector injector =
        new Bootstrap(
                "io.trino.bootstrap.catalog." + catalog,
                new MBeanModule(),
                new MBeanServerModule(),
                new ConnectorObjectNameGeneratorModule("io.orcsieve.trino", "orcsieve"),
                new JsonModule(),
                new ConnectorContextModule(catalog, context),
                new FileSystemModule(catalog, context, false))
            .doNotInitializeLogging()
            .disableSystemProperties()
            .setRequiredConfigurationProperties(settings.others())
            .initialize();
    TrinoFileSystemFactory fileSystems = injector.getInstance(TrinoFileSystemFactory.class);
    Runnable stop = injector.getInstance(LifeCycleManager.class)::stop;
    try {
      // This asks nothing of the store.
      fileSystems
          .create(ConnectorIdentity.ofUser("orcsieve"))
          .newInputFile(Location.of(settings.root() + "/_schema"));
    } catch (IllegalArgumentException e) {
      stop.run();
      throw Settings.invalid(
          "orcsieve.root needs its file system turned on, as by fs.s3.enabled=true: "
              + e.getMessage());
    }
    return new SieveConnector(
        settings,
        types,
        threads,
        session -> new Store.OfTrino(fileSystems.create(session), threads.requests),
        stop);
  }

  enum Transaction implements ConnectorTransactionHandle {
    INSTANCE
  }

  @Override
  public ConnectorTransactionHandle beginTransaction(
      IsolationLevel isolation, boolean readOnly, boolean autoCommit) {
    IsolationLevel.checkConnectorSupports(IsolationLevel.READ_COMMITTED, isolation);
    return Transaction.INSTANCE;
  }

  @Override
  public ConnectorMetadata getMetadata(
      ConnectorSession session, ConnectorTransactionHandle transaction) {
    Store store = stores.apply(session);
    return new ClassLoaderSafeConnectorMetadata(
        new SieveMetadata(
            new Folders(store, settings.root()), types, new RowCounts(store, threads.unbounded)),
        getClass().getClassLoader());
  }

  @Override
  public ConnectorSplitManager getSplitManager() {
    return new ClassLoaderSafeConnectorSplitManager(this, getClass().getClassLoader());
  }

  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle table,
      Set<ColumnHandle> dynamicFilterColumns,
      Constraint constraint) {
    return new ClassLoaderSafeConnectorSplitSource(
        new SieveSplitSource(stores.apply(session), (SieveTable) table, settings),
        getClass().getClassLoader());
  }

  @Override
  public ConnectorPageSourceProvider getPageSourceProvider() {
    return new ClassLoaderSafeConnectorPageSourceProvider(this, getClass().getClassLoader());
  }

  @Override
  public ConnectorPageSource createPageSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorSplit split,
      ConnectorTableHandle table,
      Optional<ConnectorTableCredentials> credentials,
      List<ColumnHandle> columns,
      DynamicFilter dynamicFilter,
      MemoryContext memory) {
    List<SieveColumn> own = columns.stream().map(SieveColumn.class::cast).toList();
    SieveSplit ours = (SieveSplit) split;
    SplitFile file = new FolderFile(stores.apply(session), (SieveTable) table, ours, own);
    return new SievePageSource(file, dynamicFilter, ours.waitMillis(), memory);
  }

  @Override
  public void shutdown() {
    threads.close();
    stopFileSystems.run();
  }
}
