name: napari-shape-dynamics
display_name: napari-shape-dynamics
categories: [Segmentation, Annotation, Measurement]
contributions:
  commands:
    - id: napari-shape-dynamics.fit
      title: Fit shape prior
      python_name: napari_shape_dynamics.plugin.fit_widget:FitWidget
    - id: napari-shape-dynamics.segment
      title: Segment sequence
      python_name: napari_shape_dynamics.plugin.segment_widget:SegmentWidget
    - id: napari-shape-dynamics.weights
      title: Mode weights
      python_name: napari_shape_dynamics.plugin.weights_widget:WeightsWidget
    - id: napari-shape-dynamics.explore
      title: Explore model
      python_name: napari_shape_dynamics.plugin.explore_widget:ExploreWidget
    - id: napari-shape-dynamics.walker
      title: Open the walker sample
      python_name: napari_shape_dynamics.plugin.samples:walker
    - id: napari-shape-dynamics.worm
      title: Open the worm sample
      python_name: napari_shape_dynamics.plugin.samples:worm
    - id: napari-shape-dynamics.cells
      title: Open the cells sample
      python_name: napari_shape_dynamics.plugin.samples:cells
    - id: napari-shape-dynamics.read
      title: Open a movie, a mask, a model or a result
      python_name: napari_shape_dynamics.plugin.readers:get_reader
    - id: napari-shape-dynamics.open_movie
      title: Open movie with axes and units...
      python_name: napari_shape_dynamics.plugin.readers:open_movie
  readers:
    # Not TIFF, Zarr or folders: napari would ask which reader to use whenever one is dropped.
    - command: napari-shape-dynamics.read
      filename_patterns:
        ["*.avi", "*.mp4", "*.m4v", "*.mov", "*.mkv", "*.webm", "*.nd2", "*.czi", "*.lif", "*.h5", "*.hdf5",
         "*.dcm", "*.dicom", "*.ima", "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.npz"]
  widgets:
    - command: napari-shape-dynamics.fit
      display_name: Fit shape prior
      tabify: true
    - command: napari-shape-dynamics.segment
      display_name: Segment sequence
      tabify: true
    - command: napari-shape-dynamics.weights
      display_name: Mode weights
      default_dock_area: bottom
    - command: napari-shape-dynamics.explore
      display_name: Explore model
      tabify: true
  sample_data:
    - command: napari-shape-dynamics.walker
      key: walker
      display_name: walker
    - command: napari-shape-dynamics.worm
      key: worm
      display_name: worm
    - command: napari-shape-dynamics.cells
      key: cells
      display_name: cells
  menus:
    napari/layers/segment:
      - command: napari-shape-dynamics.fit
      - command: napari-shape-dynamics.segment
    napari/layers/track:
      - command: napari-shape-dynamics.segment
    napari/layers/measure:
      - command: napari-shape-dynamics.weights
      - command: napari-shape-dynamics.explore
    napari/file/io_utilities:
      - command: napari-shape-dynamics.open_movie
