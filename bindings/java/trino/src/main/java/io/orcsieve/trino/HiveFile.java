package io.orcsieve.trino;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import io.orcsieve.Column;
import io.orcsieve.ColumnPath;
import io.orcsieve.OrcFile;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.trino.HiveFilter.Source;
import io.orcsieve.trino.Mismatch.Reason;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystemException;
import io.trino.filesystem.TrinoInputFile;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HivePartitionKey;
import io.trino.plugin.hive.HiveSessionProperties;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.plugin.hive.util.HiveUtil;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.EmptyPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.NullableValue;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.io.EOFException;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** An ORC split of a Hive table, read as Trino's reader would under the catalog's settings. */
final class HiveFile implements SplitFile {
  /** Up to this size, one request for a whole file is quicker than several for its parts. */
  private static final long WHOLE_FILE_BYTES = 2 << 20;

  /** A smaller split has too few stripes to repay the threads. */
  private static final long CONCURRENT_SPLIT_BYTES = 8 << 20;

  private static final int STRIPES_AT_ONCE = 8;

  /** Stands for a stripe that names no time zone. No writer has this one. */
  private static final ZoneId UNNAMED = ZoneOffset.ofTotalSeconds(1);

  private final WrappedPages catalog;
  private final ConnectorSession session;
  private final HiveTableHandle table;
  private final HiveSplit split;

  /** With the types of the split's partition. */
  private final List<HiveColumnHandle> handles;

  private final List<SieveColumn> columns;
  private final TupleDomain<HiveColumnHandle> hivesFilter;
  private final HiveTimes times = new HiveTimes(Suppliers.memoize(this::timeZones));
  private final Blocks blocks = new Blocks(times);
  private final FileStorage storage;

  private OrcFile file;
  private HiveColumns stored;
  private ScanOptions options;
  private Stripes stripes;

  HiveFile(
      WrappedPages catalog,
      ConnectorSession session,
      HiveTableHandle table,
      HiveSplit split,
      List<HiveColumnHandle> handles,
      TupleDomain<HiveColumnHandle> hivesFilter) {
    this.catalog = catalog;
    this.session = session;
    this.table = table;
    this.split = split;
    this.handles = handles;
    this.hivesFilter = hivesFilter;
    columns = handles.stream().map(HiveColumns::of).toList();
    long fileBytes = split.getEstimatedFileSize();
    TrinoInputFile input =
        catalog
            .fileSystems()
            .create(session)
            .newInputFile(
                Location.of(path()), fileBytes, Instant.ofEpochMilli(split.getFileModifiedTime()));
    storage = new FileStorage(input, fileBytes, catalog.threads().requests);
  }

  @Override
  public String path() {
    return split.getPath();
  }

  @Override
  public long sizeBytes() {
    return split.getLength();
  }

  private long endOffset() {
    return split.getStart() + split.getLength();
  }

  @Override
  public List<Type> types() {
    return Lists.transform(columns, SieveColumn::type);
  }

  @Override
  public long[] rowGroups() {
    return split instanceof NarrowedSplit narrowed ? narrowed.rowGroups() : null;
  }

  @Override
  public List<Integer> open(DynamicFilter dynamicFilter) throws IOException {
    boolean isComplete = dynamicFilter.isComplete();
    FilteredTable.Filter filter = FilteredTable.filterOf(table);
    Condition.And whole =
        filter.conditions().and(HiveFilter.conditions(dynamicFilter.getCurrentPredicate()));
    // A join had too many keys to make a filter of.
    if (isComplete && whole.parts().isEmpty() && filter.untested().isEmpty()) {
      throw new Mismatch(Reason.NO_FILTER);
    }
    List<Condition> ofHive = hivesConditions();
    openFile();
    stored =
        new HiveColumns(file.schema(), handles, HiveSessionProperties.isUseOrcColumnNames(session));
    // The library takes a stripe that names no zone to be in one that never changes.
    if (stored.hasWallClocks()
        && !catalog.config().getOrcLegacyDateTimeZone().isFixed()
        && times.zones().get().contains(UNNAMED)) {
      throw new Mismatch(Reason.TIME_ZONE);
    }
    requireHivesPruning(ofHive);

    options =
        new ScanOptions()
            .withSchema(stored.schemaText())
            .withSetting("case_sensitive", true)
            .withSetting("timestamp_unit", "exact")
            .withSetting("batch_rows", BATCH_ROWS)
            .withSplit(split.getStart(), endOffset())
            .withPositionColumn(ROW_NUMBER);
    if (BucketCheck.isNeeded(table, split)) {
      BucketCheck.run(this, split, handles);
    }
    HiveFilter translator = new HiveFilter(this::source, times);
    options = options.withFilter(translator.keeping(whole));
    if (isComplete && filter.untested().isEmpty() && translator.untested().isEmpty()) {
      return List.of();
    }
    Set<SieveColumn> ofTrino = new HashSet<>(filter.untested());
    whole.leaves().forEach(leaf -> ofTrino.add(leaf.column()));
    dynamicFilter.getColumnsCovered().forEach(column -> ofTrino.add(HiveColumns.of(column)));
    split
        .getBucketValidation()
        .ifPresent(check -> check.bucketColumns().forEach(key -> ofTrino.add(HiveColumns.of(key))));
    return SieveColumn.channelsApartFrom(columns, ofTrino);
  }

  private void openFile() throws IOException {
    long wholeBytes =
        Math.min(
            WHOLE_FILE_BYTES, HiveSessionProperties.getOrcTinyStripeThreshold(session).toBytes());
    boolean isTiny = storage.sizeBytes() <= wholeBytes;
    try {
      storage.keepEnd(isTiny ? wholeBytes : FileStorage.TAIL_BYTES);
    } catch (EOFException | TrinoFileSystemException _) {
      // A listing can give a file as longer than it is, and Trino's reader allows for that.
      throw new Mismatch(Reason.UNREADABLE);
    }
    int concurrency = sizeBytes() < CONCURRENT_SPLIT_BYTES ? 1 : STRIPES_AT_ONCE;
    file = OrcFile.open(storage, concurrency, catalog.threads().factory);
  }

  /**
   * Where Trino's reader can prune by a domain and the library cannot, it may read far less. This
   * much is known before the file is fetched.
   */
  private List<Condition> hivesConditions() {
    Map<HiveColumnHandle, Domain> domains = storedDomains().getDomains().orElse(Map.of());
    List<Condition> conditions = HiveFilter.conditions(storedDomains());
    boolean isAnyCoerced =
        domains.keySet().stream()
            .map(HiveColumns::of)
            .anyMatch(
                column -> readFor(column).filter(read -> isCoerced(read, column)).isPresent());
    if (conditions.size() < domains.size() || isAnyCoerced) {
      throw new Mismatch(Reason.FILTER);
    }
    return conditions;
  }

  private TupleDomain<HiveColumnHandle> storedDomains() {
    return table.getCompactEffectivePredicate().filter((column, _) -> HiveColumns.isStored(column));
  }

  /** And this much once it is open. The library does not trust Trino's bloom filters. */
  private void requireHivesPruning(List<Condition> conditions) {
    HiveFilter translator = new HiveFilter(this::source, times);
    conditions.forEach(translator::keeping);
    boolean asksBloomFilters =
        HiveSessionProperties.isOrcBloomFiltersEnabled(session)
            && storedDomains().getDomains().orElse(Map.of()).values().stream()
                .anyMatch(Domain::isNullableDiscreteSet);
    if (!translator.untested().isEmpty()
        || asksBloomFilters && ofStripes(Stripes::hasTrinosBloomFilters, Reason.FILTER)) {
      throw new Mismatch(Reason.FILTER);
    }
  }

  /** The column that is read and is, or holds, this one. */
  private Optional<HiveColumnHandle> readFor(SieveColumn column) {
    return IntStream.range(0, columns.size())
        .filter(at -> columns.get(at).overlaps(column))
        .filter(at -> columns.get(at).names().size() <= column.names().size())
        .mapToObj(handles::get)
        .findFirst();
  }

  private Source source(SieveColumn column) {
    String top = column.names().getFirst();
    for (HivePartitionKey key : split.getPartitionKeys()) {
      if (key.name().equals(top)) {
        return new Source.Constant(partitionValue(key));
      }
    }
    // Only what is also read is checked for values on which the readers disagree.
    Optional<HiveColumnHandle> read = readFor(column);
    if (read.isEmpty() || isCoerced(read.get(), column)) {
      return new Source.Unknown();
    }
    return stored
        .find(column)
        .<Source>map(found -> new Source.Stored(found.path(), text(found.type(), column.type())))
        .orElseGet(() -> new Source.Constant(NullableValue.asNull(column.type())));
  }

  /** Whether Hive changes its values after they are read, which a wider integer does not. */
  private boolean isCoerced(HiveColumnHandle read, SieveColumn column) {
    return split.getHiveColumnCoercions().containsKey(read.getBaseHiveColumnIndex())
        && !(HiveColumns.isInteger(read.getBaseType())
            && Conditions.widens(read.getBaseType(), column.type()));
  }

  private static HiveFilter.Text text(io.orcsieve.Type stored, Type type) {
    int storedLength = stored.maxLength() == 0 ? Integer.MAX_VALUE : stored.maxLength();
    return type instanceof VarcharType text
            && storedLength > text.getLength().orElse(Integer.MAX_VALUE)
        ? HiveFilter.Text.MAY_BE_CUT
        : HiveFilter.Text.UNCHANGED;
  }

  private NullableValue partitionValue(HivePartitionKey key) {
    HiveColumnHandle column =
        table.getPartitionColumns().stream()
            .filter(partition -> partition.getName().equals(key.name()))
            .findFirst()
            .orElseThrow();
    return HiveUtil.getPrefilledColumnValue(
        column,
        key,
        path(),
        split.getTableBucketNumber(),
        split.getEstimatedFileSize(),
        split.getFileModifiedTime(),
        split.getPartitionName());
  }

  @Override
  public Scan scan(List<Integer> channels, long[] rowGroups) throws IOException {
    List<ColumnPath> paths =
        channels.stream()
            .flatMap(channel -> stored.find(columns.get(channel)).stream())
            .map(HiveColumns.Stored::path)
            .toList();
    return file.scanRowGroups(rowGroups, options.withColumns(paths));
  }

  @Override
  public boolean lacks(int channel) {
    return stored.find(columns.get(channel)).isEmpty();
  }

  @Override
  public Block block(Column column, int channel) {
    try {
      return blocks.copy(column, columns.get(channel).type());
    } catch (ArithmeticException | IllegalArgumentException _) {
      throw new Mismatch(Reason.VALUE);
    }
  }

  @Override
  public Stripes stripes() throws IOException {
    if (stripes == null) {
      stripes = new Stripes(storage, split.getStart(), endOffset(), catalog.readerOptions());
    }
    return stripes;
  }

  private interface Question<T> {
    T ask(Stripes stripes) throws IOException;
  }

  /** Where Trino cannot read their footers, its reader will say why. */
  private <T> T ofStripes(Question<T> question, Reason otherwise) {
    try {
      return question.ask(stripes());
    } catch (IOException | RuntimeException _) {
      throw new Mismatch(otherwise);
    }
  }

  private Set<ZoneId> timeZones() {
    return ofStripes(stripes -> stripes.timeZones(UNNAMED), Reason.TIME_ZONE);
  }

  @Override
  public List<ConnectorPageSource> handBack(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory)
      throws IOException {
    TrinosReader reader = trinosReader(channels, memory);
    if (firstRow == FROM_THE_START) {
      return List.of(reader.from(split.getStart(), hivesFilter));
    }
    Optional<Stripes.Stripe> stripe = stripes().holding(firstRow);
    if (stripe.isEmpty()) {
      return List.of(new EmptyPageSource());
    }
    return List.of(
        reader.restOfStripe(stripe.get(), firstRow),
        reader.from(stripe.get().stored().getOffset() + 1, hivesFilter));
  }

  @Override
  public ConnectorPageSource handBackStripe(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory)
      throws IOException {
    return trinosReader(channels, memory)
        .restOfStripe(stripes().holding(firstRow).orElseThrow(), firstRow);
  }

  private TrinosReader trinosReader(List<Integer> channels, MemoryContext memory) {
    List<HiveColumnHandle> wanted = channels.stream().map(handles::get).toList();
    return new TrinosReader(
        catalog.trinosReader(), session, table.getTransaction(), split, wanted, memory);
  }

  @Override
  public long bytesRead(long ofScans) {
    return storage.bytesRead();
  }

  @Override
  public long memoryBytes() {
    return storage.keptBytes();
  }

  @Override
  public void abort() {
    storage.abort();
  }

  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
    }
    storage.close();
  }
}
