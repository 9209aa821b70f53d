package io.orcsieve.spark

import io.orcsieve.spark.read.{ListFunctions, NativeScanRule, PinLists, PlaceSieves, PrepareReads, RefuseExtraFilters}
import org.apache.spark.sql.SparkSessionExtensions

/** The class to name in `spark.sql.extensions`. */
final class OrcSieveExtensions extends (SparkSessionExtensions => Unit) {

  override def apply(extensions: SparkSessionExtensions): Unit = {
    def switchOff(): Unit = extensions.injectOptimizerRule(RefuseExtraFilters)
    if (Support.isKnownSpark) Support.orElse(switchOff())(register(extensions)) else switchOff()
  }

  private def register(extensions: SparkSessionExtensions): Unit = {
    ListFunctions.register(extensions)
    index.IndexCommand.register(extensions)
    extensions.injectOptimizerRule(new PrepareReads(_))
    extensions.injectPreCBORule(new PinLists(_))
    extensions.injectQueryStagePrepRule(_ => PlaceSieves)
    extensions.injectColumnar(new NativeScanRule(_))
    balance.PlanBalance.register(extensions)
    balance.orc.PlanNativeWrite.register(extensions)
  }
}
