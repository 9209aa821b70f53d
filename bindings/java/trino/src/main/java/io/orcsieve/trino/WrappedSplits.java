package io.orcsieve.trino;

import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.metastore.Table;
import io.trino.plugin.hive.HiveSessionProperties;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.HiveTransactionManager;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import java.util.Set;

/** The Hive connector's splits, narrowed where a scan has a filter of stored columns. */
record WrappedSplits(
    ConnectorSplitManager hive,
    HiveTransactionManager transactions,
    TrinoFileSystemFactory fileSystems,
    Settings settings,
    Threads threads)
    implements ConnectorSplitManager {
  @Override
  public ConnectorSplitSource getSplits(
      ConnectorTransactionHandle transaction,
      ConnectorSession session,
      ConnectorTableHandle handle,
      Set<ColumnHandle> dynamicFilterColumns,
      Constraint constraint) {
    ConnectorSplitSource splits =
        hive.getSplits(transaction, session, handle, dynamicFilterColumns, constraint);
    HiveTableHandle table = (HiveTableHandle) handle;
    boolean hasDynamicFilter = dynamicFilterColumns.stream().anyMatch(HiveColumns::isStored);
    if (!WrappedHive.isEnabled(session)
        || !hasDynamicFilter && FilteredTable.filterOf(table).conditions().parts().isEmpty()) {
      return splits;
    }
    // Hive has just looked it up, and keeps it for the transaction.
    Table stored =
        transactions
            .get(transaction, session.getIdentity())
            .getMetastore()
            .getTable(table.getSchemaName(), table.getTableName())
            .orElseThrow();
    if (!WrappedPages.isOrc(stored.getStorage().getStorageFormat().getSerDeNullable())) {
      return splits;
    }
    HiveIndex index =
        new HiveIndex(
            fileSystems.create(session),
            stored.getStorage().getOptionalLocation(),
            table,
            HiveSessionProperties.isUseOrcColumnNames(session),
            threads);
    long waitMillis = hasDynamicFilter ? settings.dynamicFilterWaitMillis() : 0;
    return new NarrowedSplits(splits, table, index, waitMillis, threads.unbounded);
  }
}
