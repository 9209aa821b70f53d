package org.apache.spark.rdd

import scala.reflect.ClassTag

/**
 * An RDD that may be marked as indeterminate, which in Spark 3.5 only Spark's packages can do. The
 * scheduler never mixes the output of two attempts at such a stage. No public interface.
 */
abstract class OrcSieveRdd[T: ClassTag](input: RDD[_], isIndeterminate: Boolean) extends RDD[T](input) {

  override protected def getOutputDeterministicLevel: DeterministicLevel.Value =
    if (isIndeterminate) DeterministicLevel.INDETERMINATE else super.getOutputDeterministicLevel
}
