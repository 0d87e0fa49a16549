import java.io.BufferedReader;
import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Scanner;
import weka.attributeSelection.ASEvaluation;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.Ranker;
import weka.attributeSelection.SubsetEvaluator;
import weka.core.Instances;

/**
 * Reads lines of "file, evaluator, search", separated by tabs, and answers each with the least CPU
 * seconds of that selection and its columns. The search is "best-first", "rank", or a ranking to
 * walk down as BIRS does. Reading the file, the JVM's compiler and its collector are not timed.
 */
public class WekaTimer {
    public static void main(String[] arguments) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
            String[] job = input.nextLine().split("\t");
            Instances data = new Instances(new BufferedReader(new FileReader(job[0])));
            data.setClassIndex(data.numAttributes() - 1);
            double least = Double.MAX_VALUE;
            int[] columns = null;
            for (double spent = 0; spent < 0.4; ) {
                ASEvaluation evaluator = ASEvaluation.forName("weka.attributeSelection." + job[1], null);
                long start = clock.getCurrentThreadCpuTime();
                evaluator.buildEvaluator(data);
                columns = search(evaluator, data, job[2]);
                double seconds = (clock.getCurrentThreadCpuTime() - start) / 1e9;
                least = Math.min(least, seconds);
                spent += seconds;
            }
            System.out.println("[" + least + ", " + Arrays.toString(columns) + "]");
        }
    }

    static int[] search(ASEvaluation evaluator, Instances data, String how) throws Exception {
        if (how.equals("best-first")) return evaluator.postProcess(new BestFirst().search(evaluator, data));
        if (how.equals("rank")) return new Ranker().search(evaluator, data);
        BitSet kept = new BitSet();
        double record = -1;
        for (String column : how.split(" ")) {
            kept.set(Integer.parseInt(column));
            double score = ((SubsetEvaluator) evaluator).evaluateSubset(kept);
            if (score - record > 1e-5) record = score;
            else kept.clear(Integer.parseInt(column));
        }
        return kept.stream().toArray();
    }
}
