import ij.ImagePlus;
import ij.io.FileSaver;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Opens each file as File > Open does. Writes what ImageJ sees beside it, and ImageJ's own copy. */
public class Dump {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            ImagePlus image = new Opener().openImage(file);
            Calibration size = image.getCalibration();
            Files.writeString(Path.of(file + ".unit"), size.getUnit());
            try (var out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(file + ".seen")))) {
                for (int side : image.getDimensions()) out.writeDouble(side);
                for (double side : new double[] {size.pixelDepth, size.pixelHeight, size.pixelWidth})
                    out.writeDouble(side);
                for (int at = 1; at <= image.getStackSize(); at++) {
                    ImageProcessor plane = image.getStack().getProcessor(at);
                    for (int pixel = 0; pixel < plane.getPixelCount(); pixel++)
                        out.writeDouble(
                            image.isRGB() ? plane.get(pixel) & 0xffffff : size.getCValue(plane.getf(pixel)));
                }
            }
            new FileSaver(image).saveAsTiff(file + ".again.tif");
        }
        System.exit(0);
    }
}
