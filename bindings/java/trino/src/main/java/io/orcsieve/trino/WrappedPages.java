package io.orcsieve.trino;

import com.google.inject.Injector;
import com.google.inject.Key;
import io.orcsieve.trino.Mismatch.Reason;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.hive.formats.HiveClassNames;
import io.trino.orc.OrcReaderOptions;
import io.trino.plugin.hive.AcidInfo;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveConfig;
import io.trino.plugin.hive.HivePageSourceFactory;
import io.trino.plugin.hive.HivePageSourceProvider;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.Schema;
import io.trino.plugin.hive.acid.AcidTransaction;
import io.trino.plugin.hive.orc.OrcPageSourceFactory;
import io.trino.plugin.hive.orc.OrcReaderConfig;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableCredentials;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.TypeManager;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Chooses each split's reader. The native one stands where Hive's ORC reader does, so Hive's own
 * code adds partition values and hidden columns, coerces a partition's types and checks buckets.
 */
record WrappedPages(
    ConnectorPageSourceProvider hive,
    HivePageSourceFactory trinosReader,
    TrinoFileSystemFactory fileSystems,
    TypeManager types,
    HiveConfig config,
    OrcReaderOptions readerOptions,
    Threads threads)
    implements ConnectorPageSourceProvider {
  static WrappedPages of(ConnectorPageSourceProvider hive, Injector injector, Threads threads) {
    return new WrappedPages(
        hive,
        injector.getInstance(new Key<Set<HivePageSourceFactory>>() {}).stream()
            .filter(OrcPageSourceFactory.class::isInstance)
            .findFirst()
            .orElseThrow(),
        injector.getInstance(TrinoFileSystemFactory.class),
        injector.getInstance(TypeManager.class),
        injector.getInstance(HiveConfig.class),
        injector.getInstance(OrcReaderConfig.class).toOrcReaderOptions(),
        threads);
  }

  static boolean isOrc(String serde) {
    return HiveClassNames.ORC_SERDE_CLASS.equals(serde);
  }

  /** What can be told without opening the file. */
  static Optional<Reason> whyNotNative(HiveSplit split) {
    if (!isOrc(split.getSchema().serializationLibraryName())) {
      return Optional.of(Reason.FORMAT);
    }
    if (split.getSchema().isFullAcidTable() || split.getAcidInfo().isPresent()) {
      return Optional.of(Reason.ACID);
    }
    return split.getBucketConversion().map(_ -> Reason.BUCKET_CONVERSION);
  }

  private static Optional<Reason> whyNotNative(
      ConnectorSession session, HiveSplit split, HiveTableHandle table, DynamicFilter dynamic) {
    if (!WrappedHive.isEnabled(session)) {
      return Optional.of(Reason.TURNED_OFF);
    }
    // With no row to leave out, copying each value from native memory would only cost time.
    boolean isFiltered =
        table instanceof FilteredTable
            || dynamic.getColumnsCovered().stream().anyMatch(HiveColumns::isStored);
    return whyNotNative(split)
        .or(() -> Optional.of(Reason.ACID).filter(_ -> table.isAcidMerge()))
        .or(() -> Optional.of(Reason.NO_FILTER).filter(_ -> !isFiltered));
  }

  @Override
  public ConnectorPageSource createPageSource(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorSplit anySplit,
      ConnectorTableHandle anyTable,
      Optional<ConnectorTableCredentials> credentials,
      List<ColumnHandle> columns,
      DynamicFilter dynamicFilter,
      MemoryContext memory) {
    HiveSplit split = (HiveSplit) anySplit;
    HiveTableHandle table = (HiveTableHandle) anyTable;
    Optional<Reason> reason = whyNotNative(session, split, table, dynamicFilter);
    if (reason.isPresent()) {
      return new HandedBack(
          List.of(
              hive.createPageSource(
                  transaction, session, split, table, credentials, columns, dynamicFilter, memory)),
          reason.get());
    }
    long waitMillis = split instanceof NarrowedSplit narrowed ? narrowed.waitMillis() : 0;
    HivePageSourceFactory nativeReader =
        new HivePageSourceFactory() {
          @Override
          public Optional<ConnectorPageSource> createPageSource(
              ConnectorSession sameSession,
              Location path,
              long start,
              long length,
              long fileBytes,
              long modifiedMillis,
              Schema schema,
              List<HiveColumnHandle> stored,
              TupleDomain<HiveColumnHandle> hivesFilter,
              Optional<AcidInfo> acidInfo,
              OptionalInt bucket,
              boolean isOriginalFile,
              AcidTransaction acidTransaction,
              MemoryContext sameMemory) {
            SplitFile file =
                new HiveFile(WrappedPages.this, session, table, split, stored, hivesFilter);
            return Optional.of(new SievePageSource(file, dynamicFilter, waitMillis, memory));
          }
        };
    return new HivePageSourceProvider(types, config, Set.of(nativeReader))
        .createPageSource(
            transaction, session, split, table, credentials, columns, dynamicFilter, memory);
  }
}
