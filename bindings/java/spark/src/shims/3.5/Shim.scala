package io.orcsieve.spark

import org.apache.spark.sql.execution.FileSourceScanExec

/** Every call that differs between lines of Spark, as 3.5 wants it. */
private[spark] object Shim {

  /** A copy of `scan`, to be subclassed. */
  abstract class FileScan(scan: FileSourceScanExec)
      extends FileSourceScanExec(
        scan.relation,
        scan.output,
        scan.requiredSchema,
        scan.partitionFilters,
        scan.optionalBucketSet,
        scan.optionalNumCoalescedBuckets,
        scan.dataFilters,
        scan.tableIdentifier,
        scan.disableBucketedScan)
}
