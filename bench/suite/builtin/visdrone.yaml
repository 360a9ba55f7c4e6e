summary: The second half of the CSCE paper's Table 4. VisDrone has no drone class, so the models are trained on it
data:
  name: visdrone
  source: https://github.com/VisDrone/VisDrone-Dataset
  frame: 1400x1050
  classes: 10
recipe: csce-paper
inference: {max_detections: 500}
seeds: 3
tables:
  generalisation:
    published: {paper: csce, table: 4}
    models: [rtdetr-r50, csce-detr]
