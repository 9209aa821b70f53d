import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A client of the Spark Connect server at the given address, without orcsieve's jar. It balances a
 * write to the folder "remote", and prints the rows of a query and then its plan.
 */
public final class ConnectClient {
  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().connect().remote(arguments[0]).getOrCreate();
    spark
        .range(1000)
        .selectExpr("id", "concat('10.0.', id % 250, '.1') ip", "id % 2 k")
        .hint("BALANCE", 3, "k")
        .write()
        .partitionBy("k")
        .orc("remote");
    Dataset<Row> query = spark.read().orc("remote").where("IP_IN_CIDR(ip, '10.0.7.0/24')");
    System.out.println(query.select("id").sort("id").as(Encoders.LONG()).collectAsList());
    query.explain();
    spark.stop();
  }
}
