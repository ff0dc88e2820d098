import module java.base;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CoprocessorEnvironment;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CheckAndMutateResult;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.wal.WALEdit;

/**
 * For tests: the rules that ApsaraDB for HBase documents for a table with a Search index. With the
 * table attribute MUTABILITY=MUTABLE_LATEST it rejects timestamps from clients. With that or
 * MUTABLE_ALL it rejects deletes of a single version. Other tables are not observed.
 */
public final class Mutability implements RegionCoprocessor, RegionObserver {
    private static final String VALIDATED_ATTRIBUTE = "hbrest.validated";

    private boolean isIndexed;
    private boolean isLatestOnly;

    @Override
    @SuppressWarnings("rawtypes")
    public void start(CoprocessorEnvironment environment) {
        String mutability = ((RegionCoprocessorEnvironment) environment)
                                .getRegion().getTableDescriptor().getValue("MUTABILITY");
        isLatestOnly = "MUTABLE_LATEST".equals(mutability);
        isIndexed = isLatestOnly || "MUTABLE_ALL".equals(mutability);
    }

    @Override
    public Optional<RegionObserver> getRegionObserver() {
        return isIndexed ? Optional.of(this) : Optional.empty();
    }

    @Override
    public void prePut(ObserverContext<RegionCoprocessorEnvironment> context, Put put,
        WALEdit edit, Durability durability) throws IOException {
        validateMutation(put);
    }

    @Override
    public void preDelete(ObserverContext<RegionCoprocessorEnvironment> context, Delete delete,
        WALEdit edit, Durability durability) throws IOException {
        validateMutation(delete);
    }

    /** The region sets a conditional put's timestamp before prePut; this hook sees the original. */
    @Override
    public CheckAndMutateResult preCheckAndMutate(
        ObserverContext<RegionCoprocessorEnvironment> context, CheckAndMutate request,
        CheckAndMutateResult result) throws IOException {
        if (request.getAction() instanceof Mutation mutation) {
            validateMutation(mutation);
            mutation.setAttribute(VALIDATED_ATTRIBUTE, new byte[] {1});
        }
        return result;
    }

    private void validateMutation(Mutation mutation) throws IOException {
        if (mutation.getAttribute(VALIDATED_ATTRIBUTE) != null) {
            return;
        }
        validateTimestamp(mutation.getTimestamp());
        for (List<Cell> cells : mutation.getFamilyCellMap().values()) {
            for (Cell cell : cells) {
                validateTimestamp(cell.getTimestamp());
                if (cell.getType() == Cell.Type.Delete
                    || cell.getType() == Cell.Type.DeleteFamilyVersion) {
                    throw new DoNotRetryIOException(
                        "Deleting one version is not allowed on a table with an index");
                }
            }
        }
    }

    private void validateTimestamp(long timestamp) throws IOException {
        if (isLatestOnly && timestamp != HConstants.LATEST_TIMESTAMP) {
            throw new DoNotRetryIOException(
                "User defined timestamp is not allowed when MUTABILITY is MUTABLE_LATEST");
        }
    }
}
